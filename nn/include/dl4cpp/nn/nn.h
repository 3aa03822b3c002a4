#pragma once

// Everything needed to build, train and run a network.
#include "dl4cpp/nn/computation_graph.h"
#include "dl4cpp/nn/early_stopping.h"
#include "dl4cpp/nn/layers/convolution.h"
#include "dl4cpp/nn/layers/core.h"
#include "dl4cpp/nn/layers/normalization.h"
#include "dl4cpp/nn/layers/output.h"
#include "dl4cpp/nn/layers/pooling.h"
#include "dl4cpp/nn/layers/prelu.h"
#include "dl4cpp/nn/layers/resizing.h"
#include "dl4cpp/nn/transfer_learning.h"
