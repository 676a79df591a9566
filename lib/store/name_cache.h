/* The meanings of the names that a read has met lately. */
#pragma once
#include "store/names.h"
#include "store/reader.h"

/* mc_name_meaning(), but quick for those. */
const mc_name_sense *mc_reader_name_meaning(mc_reader *reader, mc_str name);
