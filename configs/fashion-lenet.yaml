# LeNet on Fashion-MNIST (Han Xiao, Kashif Rasul and Roland Vollgraf, Zalando Research; MIT licence).
# On Debian and Ubuntu the files come from: apt install dataset-fashion-mnist
# Elsewhere, get the four from https://github.com/zalandoresearch/fashion-mnist and change the paths.
seed: 1
model:
  inputs:
    image: {type: convolutional, channels: 1, height: 28, width: 28}
  layers:
    - {type: conv2d, n_out: 20, kernel: 5, activation: relu}
    - {type: max_pool2d, kernel: 2, stride: 2}
    - {type: conv2d, n_out: 50, kernel: 5, activation: relu}
    - {type: max_pool2d, kernel: 2, stride: 2}
    - {type: dense, n_out: 500, activation: relu}
    - {type: output, n_out: 10, activation: softmax, loss: mcxent}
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
train:
  updater: {type: adam, learning_rate: 0.001}
  batch_size: 64
  epochs: 3
