# Three matrix products, and half a million weights to update.
model:
  inputs: {features: {type: feed_forward, size: 784}}
  defaults: {activation: relu}
  layers:
    - {type: dense, n_out: 512}
    - {type: dense, n_out: 256}
    - {type: output, n_out: 10, activation: softmax}
train: {updater: adam, batch_size: 128}
