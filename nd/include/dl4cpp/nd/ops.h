#pragma once

#include "dl4cpp/nd/ops/index.h"
#include "dl4cpp/nd/ops/linalg.h"
#include "dl4cpp/nd/ops/loss.h"
#include "dl4cpp/nd/ops/math.h"
#include "dl4cpp/nd/ops/neural.h"
#include "dl4cpp/nd/ops/reduce.h"
#include "dl4cpp/nd/ops/shape.h"
