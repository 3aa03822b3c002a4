# Finds which pixels of a scene belong to a 0 and which to a 1. For the masks:
# dl4cpp predict runs/digit-scenes configs/data/digit-scenes --out masks
seed: 1
model:
  defaults: {convolution_mode: same}
  layers:
    - {type: conv2d, n_out: 16, kernel: 3, activation: relu}
    - {type: conv2d, n_out: 16, kernel: 3, dilation: 2, activation: relu}
    - {type: conv2d, n_out: 16, kernel: 3, dilation: 2, activation: relu}
    - {type: conv2d, n_out: 3, kernel: 1}
    - {type: cnn_loss, loss: {type: mean, loss: mcxent}}
data:
  train: {path: data/digit-scenes/images, masks: data/digit-scenes/masks, classes: [paper, zero, one]}
  test: {split: 0.2}
  normalize: image
  augment: {crop: 2}
train:
  updater: {type: adam, learning_rate: {type: one_cycle, max: 0.02}}
  batch_size: 4
  epochs: 40
