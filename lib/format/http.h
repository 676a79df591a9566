/* JSON over HTTP, through libcurl where memcase was built with it. */
#pragma once
#include "base/error.h"

/* Posts `body`, or gets if that is NULL, and returns the answer's bytes. `header` may be NULL. TLS
 * is verified, and no redirect is followed. No message repeats the URL, which may hold a secret. */
GBytes *mc_http_json(const char *url, const char *header, const char *body, int seconds,
                     GError **error);
