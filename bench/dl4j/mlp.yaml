# StepTime.java builds the same network in DL4J.
model:
  defaults: {activation: relu}
  inputs: {in: {type: feed_forward, size: 784}}
  layers:
    - {type: dense, n_out: 512}
    - {type: dense, n_out: 256}
    - {type: output, n_out: 10}
train: {updater: adam, batch_size: 128}
