# An image folder: a subfolder of PNG or JPEG files for each class.
seed: 1
model:
  defaults: {activation: relu, convolution_mode: same}
  layers:
    - {type: conv2d, n_out: 16, kernel: 3}
    - {type: max_pool2d, kernel: 2, stride: 2}
    - {type: conv2d, n_out: 32, kernel: 3}
    - {type: output, activation: softmax}
data:
  train: {format: images, path: data/digit-images}
  test: {split: 0.25}
  normalize: image
  augment: {crop: 1}
train:
  updater: {type: adam, learning_rate: 0.005}
  batch_size: 16
  epochs: 30
