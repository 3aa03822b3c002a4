# Classifies 256 of 60,000 words by a convolution and a maximum over time.
model:
  inputs: {features: {type: recurrent, size: 1, length: 256}}
  layers:
    - {type: embedding_sequence, n_in: 60000, n_out: 200}
    - {type: conv1d, kernel: 3, n_out: 256, activation: relu}
    - {type: global_pool, pooling: max}
    - {type: dropout, drop_rate: 0.5}
    - {type: output, n_out: 5}
train: {updater: adam, batch_size: 32}
