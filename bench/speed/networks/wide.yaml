# Four normalized layers, for a table of 120 columns.
model:
  inputs: {features: {type: feed_forward, size: 120}}
  blocks:
    hidden:
      layers:
        - {type: dense, n_out: 768}
        - {type: batch_norm, activation: swish}
        - {type: dropout, drop_rate: 0.1}
  layers:
    - {type: hidden, repeat: 4}
    - {type: output, n_out: 10}
train: {updater: adam, batch_size: 512}
