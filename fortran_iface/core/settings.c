/* The variables that must work without Python. */
#include "settings.h"

#include "profile.h"
#include "report.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static struct settings values;

int clublas_core_choice(const char *variable, const char *const *choices, struct reply *reply) {
  const char *blanks = " \t\r\n", *text = getenv(variable);
  if (!text) return 0;
  text += strspn(text, blanks);
  size_t length = strlen(text);
  while (length && strchr(blanks, text[length - 1])) length--;
  if (!length) return 0;
  char valid[100] = "";
  for (int i = 0; choices[i]; i++) {
    if (strlen(choices[i]) == length && !strncasecmp(text, choices[i], length)) return i;
    snprintf(valid + strlen(valid), sizeof valid - strlen(valid), "%s%s", i ? ", " : "", choices[i]);
  }
  refuse(reply, NOT_INITIALIZED, "%s is '%.*s'; valid values: %s", variable, length < 80 ? (int)length : 80, text,
         valid);
  return -1;
}

static void read_settings(void) {
  values.keep_going =
      clublas_core_choice("CLUBLAS_ON_ERROR", (const char *[]){"stop", "continue", NULL}, &values.problem) > 0;
  values.profile = clublas_core_choice("CLUBLAS_PROFILE", (const char *[]){"0", "1", NULL}, &values.problem) > 0;
  if (values.profile) profile_start();
}

const struct settings *settings(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_settings);
  return &values;
}

int clublas_core_is_profiling(void) { return settings()->profile; }
