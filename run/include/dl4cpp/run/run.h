#pragma once

// All of the run module: training from a config, and using the model.
#include "dl4cpp/run/benchmark.h"
#include "dl4cpp/run/compare.h"
#include "dl4cpp/run/config.h"
#include "dl4cpp/run/error.h"
#include "dl4cpp/run/folder.h"
#include "dl4cpp/run/generate.h"
#include "dl4cpp/run/hub.h"
#include "dl4cpp/run/json.h"
#include "dl4cpp/run/model.h"
#include "dl4cpp/run/prediction_writer.h"
#include "dl4cpp/run/starter_config.h"
#include "dl4cpp/run/train.h"
#include "dl4cpp/run/tune.h"
