# StepTime.java builds the same network in DL4J.
model:
  defaults: {activation: relu}
  inputs: {in: {type: convolutional, channels: 1, height: 28, width: 28}}
  layers:
    - {type: conv2d, n_out: 20, kernel: 5}
    - {type: max_pool2d, kernel: 2}
    - {type: conv2d, n_out: 50, kernel: 5}
    - {type: max_pool2d, kernel: 2}
    - {type: dense, n_out: 500}
    - {type: output, n_out: 10}
train: {updater: adam, batch_size: 64}
