# A decoder of four blocks that predicts the next of 10,000 tokens at each of 128 steps.
model:
  inputs: {features: {type: recurrent, size: 1, length: 128}}
  layers:
    - {type: embedding_sequence, n_in: 10000, n_out: 512}
    - positional_embedding
    - {type: transformer, n_heads: 8, causal: true, residual_drop_rate: 0.1, repeat: 4}
    - layer_norm
    - {type: rnn_output, n_out: 10000, loss: sparse_mcxent}
train: {updater: adam, batch_size: 8}
