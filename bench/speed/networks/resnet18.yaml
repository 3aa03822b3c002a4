# ResNet-18, for ImageNet's pictures.
model:
  inputs: {features: {type: convolutional, channels: 3, height: 224, width: 224}}
  layers:
    - {type: conv2d, kernel: 7, n_out: 64, stride: 2, padding: 3, has_bias: false}
    - {type: batch_norm, activation: relu}
    - {type: max_pool2d, kernel: 3, stride: 2, padding: 1}
    - {type: residual, repeat: 2}
    - {type: residual, n_out: 128, stride: 2}
    - residual
    - {type: residual, n_out: 256, stride: 2}
    - residual
    - {type: residual, n_out: 512, stride: 2}
    - residual
    - {type: global_pool, pooling: avg}
    - {type: output, n_out: 1000}
train: {updater: adam, batch_size: 16}
