/* What the AWS_* variables and the two profile files say. Private to this folder. */
#pragma once
#include "base/error.h"

typedef struct {
    char *key, *secret, *token; /* all NULL for requests that are not signed */
    char *region;
    char *endpoint;  /* without a closing slash; NULL for Amazon's own */
    char *authority; /* a file of certificates, or NULL */
    int attempts;
} mc_s3_settings;

/* Runs no program, and asks no service. No message repeats a value. */
bool mc_s3_settings_load(mc_s3_settings *settings, GError **error);
void mc_s3_settings_clear(mc_s3_settings *settings);

/* Whether it is safe in a host's name. */
bool mc_s3_is_region(const char *text);
