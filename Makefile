# `make` builds build/memcase. README.md lists the other targets.

VERSION := 0.2.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g1 -fno-plt
PYTHON ?= /usr/bin/python3
JOBS := $(shell nproc)

ifeq ($(origin CC),default)
CC := $(shell command -v ccache) cc
endif
CLANG := $(findstring clang,$(shell $(CC) --version 2>/dev/null))

MODULES := glib-2.0 sqlite3 lmdb libarchive libgit2 libcmark libutf8proc libcrypto \
	libdeflate libpcre2-8 libxxhash liblzf zlib ncursesw yaml-0.1

# Each of these that is installed is used, and defines MC_HAVE_<module>, unless WITHOUT names it.
# WITHOUT=all names them all.
OPTIONAL_MODULES := libcurl libpq libmongoc-1.0 libmariadb hiredis hiredis_ssl libhs libisal
WANTED_MODULES := $(if $(filter all,$(WITHOUT)),,$(filter-out $(WITHOUT),$(OPTIONAL_MODULES)))
FOUND_MODULES = $(eval FOUND_MODULES := $(shell for module in $(WANTED_MODULES); do \
	pkg-config --exists $$module 2>/dev/null && echo $$module; done))$(FOUND_MODULES)

# A newer compiler's warnings must not stop a user's build. `make lint` and .ci/run set WERROR=1.
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	$(if $(WERROR),-Werror)
# clang 14 takes a variable that only its cleanup uses for an unused one.
WARNINGS += $(if $(CLANG),-Wno-unused-variable)
# Deferred, so that `make test` sees the packages that it has just installed.
SYSTEM_CFLAGS = $(eval SYSTEM_CFLAGS := \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MODULES) $(FOUND_MODULES))))$(SYSTEM_CFLAGS)
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -DMC_VERSION='"$(VERSION)"' \
	-Ilib -I. -I$(BUILD)/gen $(SYSTEM_CFLAGS)
# libmongoc is loaded when it is needed.
LIBS = $(filter-out -lmongoc-1.0,$(shell pkg-config --libs $(MODULES) $(FOUND_MODULES))) \
	$(if $(filter hiredis_ssl,$(FOUND_MODULES)),-lssl) -lcsv -ldl -lm -pthread

announce = $(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo "  $(1)")
sources = $(sort $(shell find $(wildcard $(1)) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))

CORE_OBJECTS := $(call objects,lib importers)
MAIN_OBJECTS := $(call objects,cmd tui)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
EMBED := $(BUILD)/fixtures/meaning/embed
COMMANDS := $(sort $(basename $(notdir $(wildcard cmd/commands/*.c))))
C_FILES = $(shell find $(wildcard cmd lib importers tui tests) -name '*.[ch]')

.PHONY: all binaries packages demo capture weights test test-sweep test-sanitize test-threads test-interop \
	test-interop-slow test-clang test-newest test-arm64 bench fuzz fuzzers lint format install \
	uninstall deb wheel clean FORCE
.SECONDARY: $(UNIT_TESTS:=.o) $(FUZZERS:=.o)

all: $(BUILD)/memcase
binaries: $(BUILD)/memcase $(BUILD)/tests/faulty/memcase $(UNIT_TESTS)

$(BUILD)/packages.ok: .ci/packages
	@.ci/packages check build
	@mkdir -p $(@D) && touch $@

keep_if_same = cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(BUILD)/gen/modules.h: FORCE
	@mkdir -p $(@D) && for module in $(FOUND_MODULES); do \
		echo "#define MC_HAVE_$${module%%-*}"; done > $@.new
	@$(keep_if_same)

COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(OWN_FLAGS)
# Sums of floats become vector code only where their order is free.
$(BUILD)/lib/meaning/kernels.o: private OWN_FLAGS := -O3 -ffast-math

# Nearly every file includes GLib, and parsing it once saves a quarter of the build. Where the flags
# differ GCC reads the header beside the result, but clang stops, so it does without. ccache needs
# leave to cache such a build.
PRECOMPILED := $(if $(CLANG),,$(BUILD)/gen/precompiled.h)
export CCACHE_SLOPPINESS ?= pch_defines,time_macros,include_file_mtime,include_file_ctime
$(BUILD)/gen/precompiled.h.gch: | $(BUILD)/packages.ok
	@mkdir -p $(@D) && echo '#include <glib.h>' > $(PRECOMPILED)
	@$(COMPILE) -x c-header -c $(PRECOMPILED) -o $@

$(BUILD)/%.o: %.c | $(BUILD)/packages.ok $(PRECOMPILED:=.gch) $(BUILD)/gen/modules.h
	@mkdir -p $(@D)
	@$(call announce,CC $<)
	@$(COMPILE) $(PRECOMPILED:%=-include %) -MMD -MP -c $< -o $@

# VERSION is set in this file.
$(patsubst %.c,$(BUILD)/%.o,$(shell grep -rl --include='*.c' MC_VERSION cmd lib importers tui)): Makefile

# The command table has a row for each file in cmd/commands.
$(BUILD)/cmd/table.o: $(BUILD)/gen/commands.inc
$(BUILD)/gen/commands.inc: FORCE
	@mkdir -p $(@D)
	@echo '$(foreach name,$(COMMANDS),MC_COMMAND($(name)))' > $@.new
	@$(keep_if_same)

# The list of objects changes when a source file comes or goes.
$(BUILD)/gen/objects: FORCE
	@mkdir -p $(@D) && echo '$(CORE_OBJECTS) $(MAIN_OBJECTS)' > $@.new
	@$(keep_if_same)

$(BUILD)/libmemcase.a: $(CORE_OBJECTS) $(BUILD)/gen/objects
	@rm -f $@ && $(AR) qcsT $@ $(CORE_OBJECTS)

$(BUILD)/memcase: $(MAIN_OBJECTS) $(EXTRA_OBJECTS) $(BUILD)/libmemcase.a
	@$(call announce,LD $@)
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

FAULTY_OBJECTS := $(call objects,tests/faulty)
$(BUILD)/tests/faulty/memcase: $(MAIN_OBJECTS) $(FAULTY_OBJECTS) $(BUILD)/libmemcase.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--wrap=mc_importer_table $^ $(LIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(BUILD)/libmemcase.a
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/fixtures/%: $(BUILD)/fixtures/%.o $(BUILD)/libmemcase.a
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

packages:
	@.ci/packages install build optional test

demo: packages
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@fixtures/demo/run $(BUILD)/memcase $(BUILD)/demo

# Rewrites the README's picture of the interface, and the tutorial's output, from real runs.
capture: packages all
	@MEMCASE_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) fixtures/demo/capture.py README.md
	@$(PYTHON) tests/support/tutorial.py $(BUILD)/memcase

# Trains the rule `directive` on fixtures/directive. It needs the language model.
weights:
	@.ci/packages install build weights
	@$(MAKE) --no-print-directory -j$(JOBS) $(BUILD)/fixtures/directive/features
	@$(PYTHON) fixtures/directive/train.py $(BUILD)/fixtures/directive/features $(BUILD)/gists $(TRAIN)

MARKS ?= not sweep
PYTEST = $(PYTHON) -m pytest -q -n $(JOBS) -m '$(MARKS)'
test: packages
	@$(MAKE) --no-print-directory -j$(JOBS) binaries
	@MEMCASE_BUILD=$(BUILD) $(PYTEST) tests/unit tests/e2e $(TESTS)

test-sweep:
	@$(MAKE) --no-print-directory test MARKS=sweep

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
test-sanitize:
	@G_SLICE=always-malloc $(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitize \
		CFLAGS='$(SANITIZE)'

test-threads: packages
	@$(MAKE) --no-print-directory -j$(JOBS) all BUILD=$(BUILD)/threads \
		CFLAGS='-O1 -g -fsanitize=thread' EXTRA_OBJECTS=$(BUILD)/threads/tests/threads/glib.o
	@MEMCASE_BUILD=$(BUILD)/threads $(PYTHON) -m pytest -q -n $(JOBS) tests/threads

test-clang:
	@.ci/packages install clang
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/clang CC=clang-14 WERROR=1

test-newest: packages
	@MAKE='$(MAKE) --no-print-directory' PINS='.ci/wheel.txt .ci/newest.txt' \
		.ci/conda $(BUILD)/newest test WERROR=1

ARM64_TESTS ?= $(shell grep -v '^\#' .ci/arm64.txt)
test-arm64:
	@.ci/packages install build test arm64
	@MAKE='$(MAKE) --no-print-directory -j$(JOBS) WERROR=1' .ci/arm64 $(BUILD)/arm64
	@MEMCASE_BUILD=$(BUILD)/arm64/emulated $(PYTEST) $(ARM64_TESTS) $(TESTS)

INTEROP_MARKS ?= not slow
test-interop: packages
	@.ci/packages install interop
	@$(MAKE) --no-print-directory -j$(JOBS) all $(EMBED)
	@MEMCASE_BUILD=$(BUILD) tests/interop/run -m '$(INTEROP_MARKS)'

test-interop-slow:
	@.ci/packages install slow
	@$(MAKE) --no-print-directory test-interop INTEROP_MARKS=slow MEMCASE_INTEROP_SLOW=1

# `make bench BASE=COMMIT` compares this tree with that commit, built with the same flags.
ifdef BASE
BASE_COMMIT := $(shell git rev-parse --verify --quiet '$(BASE)^{commit}')
BASE_PROGRAM := $(BUILD)/base/$(or $(BASE_COMMIT),$(error BASE=$(BASE) is no commit))/build/memcase
endif
$(BUILD)/base/%/build/memcase:
	@mkdir -p $(BUILD)/base/$* && git archive $* | tar -x -C $(BUILD)/base/$*
	@$(BUILD)/base/$*/.ci/packages install build
	@$(MAKE) --no-print-directory -s -j$(JOBS) -C $(BUILD)/base/$* BUILD=build BASE= \
		CFLAGS='$(CFLAGS)' all

bench: all $(EMBED) $(BASE_PROGRAM)
	@.ci/packages install test bench
	@MEMCASE_BUILD=$(BUILD) $(PYTHON) tests/bench/run.py $(BASE_PROGRAM:%=--base %) $(BENCH)

FUZZ_SECONDS ?= 600
fuzzers: $(FUZZERS)
fuzz:
	@.ci/packages install build test fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) fuzzers BUILD=$(BUILD)/fuzz CC=clang WARNINGS= \
		CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' LDFLAGS=-fsanitize=fuzzer
	@tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ)

lint:
	@.ci/packages install build lint
	@$(MAKE) --no-print-directory -s -j$(JOBS) all WERROR=1
	@MEMCASE_BUILD=$(BUILD) .ci/lint $(SOURCE_FLAGS)

# Formats the files that differ from the last commit; `make format FILES=...` names others.
FILES = $(wildcard $(shell git diff --name-only HEAD; git ls-files --others --exclude-standard))
format:
	$(if $(filter %.c %.h,$(FILES)),@clang-format -i $(filter %.c %.h,$(FILES)))
	$(if $(filter %.py,$(FILES)),@ruff format -q $(filter %.py,$(FILES)))

SHARE = $(DESTDIR)$(PREFIX)/share
# Debian's zsh looks in vendor-completions under /usr only.
ZSH_FOLDER := $(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)
COMPLETIONS := bash:bash-completion/completions/memcase zsh:zsh/$(ZSH_FOLDER)/_memcase \
	fish:fish/vendor_completions.d/memcase.fish

CONNECTORS := duckdb lancedb milvus

install: all
	install -D -m 755 $(BUILD)/memcase $(DESTDIR)$(PREFIX)/bin/memcase
	for section in 1 5 7; do \
		install -D -m 644 -t $(SHARE)/man/man$$section man/*.$$section || exit; done
	install -D -m 644 -t $(SHARE)/doc/memcase/examples man/examples/*
	install -m 644 -t $(SHARE)/doc/memcase README.md LICENSE
	install -D -m 755 -t $(SHARE)/memcase/connectors importers/connectors/*.py
	for name in $(CONNECTORS); do ln -sf ../share/memcase/connectors/$${name}_connector.py \
		$(DESTDIR)$(PREFIX)/bin/memcase-connector-$$name || exit; done
	for each in $(COMPLETIONS); do \
		install -D -m 644 /dev/null $(SHARE)/$${each#*:} && \
		$(BUILD)/memcase completions $${each%%:*} > $(SHARE)/$${each#*:} || exit; done

uninstall:
	rm -rf $(SHARE)/doc/memcase $(SHARE)/memcase
	rm -f $(DESTDIR)$(PREFIX)/bin/memcase $(CONNECTORS:%=$(DESTDIR)$(PREFIX)/bin/memcase-connector-%)
	for page in $(notdir $(wildcard man/*.[157])); do rm -f $(SHARE)/man/man$${page##*.}/$$page; done
	for each in $(COMPLETIONS); do rm -f $(SHARE)/$${each#*:}; done

deb:
	@.ci/packages install build deb
	@.ci/packages install optional || echo "The package is built without them." >&2
	@rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory -s -j$(JOBS) install PREFIX=/usr DESTDIR=$(BUILD)/deb/root
	@.ci/deb $(BUILD)/deb $(VERSION)

wheel:
	@.ci/packages install build wheel
	@MAKE='$(MAKE) --no-print-directory -s -j$(JOBS)' .ci/wheel $(BUILD) $(VERSION)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(CORE_OBJECTS) $(MAIN_OBJECTS) $(FAULTY_OBJECTS)) $(UNIT_TESTS:=.d)
