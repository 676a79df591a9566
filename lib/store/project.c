#include "store/project.h"
#include "base/path.h"
#include "base/str.h"

#define MANIFESTS                                                                                  \
    "package.json pyproject.toml setup.py requirements.txt Pipfile Cargo.toml go.mod pom.xml "     \
    "build.gradle Gemfile composer.json CMakeLists.txt Makefile"
#define OTHER_FILES                                                                                \
    "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb deno.lock " \
    "poetry.lock uv.lock pdm.lock Pipfile.lock Cargo.lock go.sum Gemfile.lock composer.lock "      \
    "flake.lock tsconfig.json setup.cfg Dockerfile .gitignore .gitattributes .dockerignore"
#define ENDINGS                                                                                    \
    "c h cc cpp hpp cs go rs java kt scala swift m py pyi pyc rb php pl lua js mjs cjs jsx ts "    \
    "tsx vue svelte css scss sh bash zsh ps1 dart ex exs hs zig o a so class jar"

static bool is_top(const char *folder)
{
    if (strcmp(folder, "/") == 0 || strcmp(folder, g_get_home_dir()) == 0 ||
        strcmp(folder, g_get_tmp_dir()) == 0)
        return false;
    g_auto(GStrv) marks = g_strsplit(".git " MANIFESTS, " ", -1);
    for (char **mark = marks; *mark; mark++)
        if (mc_folder_has(folder, *mark))
            return true;
    return false;
}

bool mc_project_holds(const char *folder)
{
    g_autofree char *above = g_path_get_dirname(folder);
    return is_top(folder) || (strcmp(above, folder) != 0 && mc_project_holds(above));
}

bool mc_project_is_code_file(const char *name)
{
    const char *dot = strrchr(name, '.');
    return mc_is_one_of(mc_str_of(name), MANIFESTS " " OTHER_FILES) ||
           (dot && dot > name && mc_is_one_of(mc_str_of(dot + 1), ENDINGS));
}

bool mc_project_is_code_folder(const char *location)
{
    return mc_is_one_of(mc_str_of(strrchr(location, '/') + 1),
                        "node_modules __pycache__ site-packages .tox .mypy_cache .ruff_cache "
                        ".pytest_cache .next") ||
           mc_folder_has(location, "pyvenv.cfg") ||
           (g_str_has_suffix(location, "/target") && mc_folder_has(location, "CACHEDIR.TAG"));
}
