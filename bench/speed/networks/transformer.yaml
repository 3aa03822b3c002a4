# An encoder of two blocks that classifies 64 tokens.
model:
  inputs: {features: {type: recurrent, size: 1, length: 64}}
  layers:
    - {type: embedding_sequence, n_in: 2000, n_out: 128, name: stage0}

    - {type: self_attention, n_out: 128, n_heads: 4, name: attention1}
    - {type: add, inputs: [stage0, attention1]}
    - {type: layer_norm, name: attended1}
    - {type: dense, n_out: 512, activation: gelu}
    - {type: dense, n_out: 128, name: projection1}
    - {type: add, inputs: [attended1, projection1]}
    - {type: layer_norm, name: stage1}

    - {type: self_attention, n_out: 128, n_heads: 4, name: attention2}
    - {type: add, inputs: [stage1, attention2]}
    - {type: layer_norm, name: attended2}
    - {type: dense, n_out: 512, activation: gelu}
    - {type: dense, n_out: 128, name: projection2}
    - {type: add, inputs: [attended2, projection2]}
    - {type: layer_norm, name: stage2}

    - {type: global_pool, pooling: avg}
    - {type: output, n_out: 4}
train: {updater: adam, batch_size: 32}
