# A residual network of three blocks, for 32x32 colour images.
model:
  inputs: {features: {type: convolutional, channels: 3, height: 32, width: 32}}
  layers:
    - {type: conv2d, kernel: 3, n_out: 16, mode: same, has_bias: false}
    - {type: batch_norm, activation: relu, name: stage0}

    - {type: conv2d, kernel: 3, n_out: 16, mode: same, has_bias: false}
    - {type: batch_norm, activation: relu}
    - {type: conv2d, kernel: 3, n_out: 16, mode: same, has_bias: false}
    - {type: batch_norm, name: branch1}
    - {type: add, inputs: [branch1, stage0]}
    - {type: activation, activation: relu, name: stage1}

    - {type: conv2d, kernel: 3, n_out: 32, mode: same, has_bias: false, stride: 2}
    - {type: batch_norm, activation: relu}
    - {type: conv2d, kernel: 3, n_out: 32, mode: same, has_bias: false}
    - {type: batch_norm, name: branch2}
    - {type: conv2d, kernel: 1, n_out: 32, mode: same, stride: 2, inputs: [stage1], name: shortcut2}
    - {type: add, inputs: [branch2, shortcut2]}
    - {type: activation, activation: relu, name: stage2}

    - {type: conv2d, kernel: 3, n_out: 64, mode: same, has_bias: false, stride: 2}
    - {type: batch_norm, activation: relu}
    - {type: conv2d, kernel: 3, n_out: 64, mode: same, has_bias: false}
    - {type: batch_norm, name: branch3}
    - {type: conv2d, kernel: 1, n_out: 64, mode: same, stride: 2, inputs: [stage2], name: shortcut3}
    - {type: add, inputs: [branch3, shortcut3]}
    - {type: activation, activation: relu, name: stage3}

    - {type: global_pool, pooling: avg}
    - {type: output, n_out: 10}
train: {updater: adam, batch_size: 64}
