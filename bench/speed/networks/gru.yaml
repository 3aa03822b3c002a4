# Classifies 300 steps of nine signals.
model:
  inputs: {features: {type: recurrent, size: 9, length: 300}}
  layers:
    - {type: gru, n_out: 160, repeat: 2}
    - {type: global_pool, pooling: avg}
    - {type: output, n_out: 12}
train: {updater: adam, batch_size: 32}
