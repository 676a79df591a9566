/* What keys do. One table drives dispatch, the key bar and help. */
#pragma once
#include "tui/model/model.h"

/* A key is a character, or one of these. */
enum {
    MC_KEY_ESCAPE = 27,
    MC_KEY_UP = 0x110000,
    MC_KEY_DOWN,
    MC_KEY_PAGE_UP,
    MC_KEY_PAGE_DOWN,
    MC_KEY_HOME,
    MC_KEY_END,
    MC_KEY_LIST_UP, /* the mouse wheel, over a list or a detail */
    MC_KEY_LIST_DOWN,
    MC_KEY_DETAIL_UP,
    MC_KEY_DETAIL_DOWN,
    MC_KEY_ERASE,
    MC_KEY_OTHER,
    MC_KEY_TAB,                         /* a click: plus the mc_view */
    MC_KEY_ROW = MC_KEY_TAB + MC_VIEWS, /* plus the row's place on the screen, from 0 */
};

void mc_keys_press(mc_model *model, int key);

/* The keys that matter most now, in at most `cells`. */
char *mc_keys_bar(const mc_model *model, size_t cells);
