# A deeper network for Fashion-MNIST, with batch normalisation, dropout and a schedule.
# Its score includes the weight decay, as DL4J's does, and so rises. fashion-lenet.yaml says
# where to get the data.
seed: 1
model:
  defaults: {convolution_mode: same, weight_decay: 0.05}
  inputs:
    image: {type: convolutional, channels: 1, height: 28, width: 28}
  layers:
    - {type: conv2d, n_out: 32, kernel: 3, has_bias: false}
    - {type: max_pool2d, kernel: 2, stride: 2}
    - {type: batch_norm, activation: relu}
    - {type: conv2d, n_out: 48, kernel: 3, has_bias: false}
    - {type: batch_norm, activation: relu}
    - {type: conv2d, n_out: 64, kernel: 3, has_bias: false}
    - {type: max_pool2d, kernel: 2, stride: 2}
    - {type: batch_norm, activation: relu}
    - {type: dense, n_out: 128, has_bias: false, drop_rate: 0.25}
    - {type: batch_norm, activation: relu}
    - {type: output, n_out: 10, activation: softmax, loss: mcxent, drop_rate: 0.25}
data:
  train:
    format: idx
    features: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
    classes: [T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]
  test:
    format: idx
    features: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
    labels: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
  normalize: image
  augment: {flip: true}
train:
  # 469 iterations make an epoch.
  updater: {type: adam, learning_rate: {type: cosine, max: 0.004, warm_up: 469, length: 4690}}
  batch_size: 128
  epochs: 10
