# MobileNetV2, for ImageNet's pictures.
model:
  inputs: {features: {type: convolutional, channels: 3, height: 224, width: 224}}
  layers:
    - {type: conv2d, kernel: 3, n_out: 32, stride: 2, padding: 1, has_bias: false}
    - {type: batch_norm, activation: relu6}
    - {type: inverted_residual, n_out: 16, expansion: 1}
    - {type: inverted_residual, n_out: 24, stride: 2}
    - inverted_residual
    - {type: inverted_residual, n_out: 32, stride: 2}
    - {type: inverted_residual, repeat: 2}
    - {type: inverted_residual, n_out: 64, stride: 2}
    - {type: inverted_residual, repeat: 3}
    - {type: inverted_residual, n_out: 96, repeat: 3}
    - {type: inverted_residual, n_out: 160, stride: 2}
    - {type: inverted_residual, repeat: 2}
    - {type: inverted_residual, n_out: 320}
    - {type: conv2d, kernel: 1, n_out: 1280, has_bias: false}
    - {type: batch_norm, activation: relu6}
    - {type: global_pool, pooling: avg}
    - {type: output, n_out: 1000}
train: {updater: adam, batch_size: 16}
