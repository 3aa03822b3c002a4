# So small that the time goes on overhead.
model:
  inputs: {features: {type: feed_forward, size: 32}}
  defaults: {activation: relu}
  layers:
    - {type: dense, n_out: 64}
    - {type: dense, n_out: 64}
    - {type: output, n_out: 4, activation: softmax}
train: {updater: adam, batch_size: 32}
