/* HTTP, through libcurl where memcase was built with it. */
#pragma once
#include "base/error.h"
#include "base/str.h"

/* Posts `body`, or gets if that is NULL, and returns the answer's bytes. `header` may be NULL. TLS
 * is verified, and no redirect is followed. No message repeats the URL, which may hold a secret. */
GBytes *mc_http_json(const char *url, const char *header, const char *body, int seconds,
                     GError **error);

/* A client for downloads, which keeps its connections open. The same rules hold. */
typedef struct mc_http mc_http;

mc_http *mc_http_new(GError **error);
void mc_http_free(mc_http *http);

typedef struct {
    const char *url;            /* its path is sent as it is, ".." and all */
    const char *const *headers; /* ends with NULL */
    const char *body;           /* optional: is posted */
    /* Optional: a login or, with the scope of an AWS signature, "aws:amz:REGION:SERVICE", its keys.
     */
    const char *signing, *user, *password;
    const char *authority; /* optional: a file of certificates to trust */
    int seconds;           /* for which the server may be silent */
    const char *wanted;    /* optional: the name of a header of the answer */
    /* Is given the body of an answer with status 200, or to a post also 202. */
    bool (*take)(mc_str bytes, void *data, GError **error);
    void *data;
} mc_http_request;

typedef struct {
    long status;
    char complaint[1024]; /* the start of any other body */
    char wanted[64];      /* that header's value, or empty */
    bool may_pass;        /* after a failure: it is of a kind that another attempt may not meet */
} mc_http_answer;

/* Succeeds if a whole answer came, whatever its status. */
bool mc_http_get(mc_http *http, const mc_http_request *request, mc_http_answer *answer,
                 GError **error);
