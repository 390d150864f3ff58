#pragma once
#include "call.h"

struct settings {
  int keep_going, profile;
  struct reply problem;
};
const struct settings *settings(void);
