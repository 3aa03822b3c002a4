# StepTime.java builds the same network in DL4J.
model:
  inputs: {in: {type: recurrent, size: 77, length: 50}}
  layers:
    - {type: lstm, n_out: 200}
    - {type: lstm, n_out: 200}
    - {type: rnn_output, n_out: 77}
train: {updater: adam, batch_size: 32}
