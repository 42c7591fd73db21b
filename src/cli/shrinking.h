/* Programs are mapped, and reading past the end of a file that has shrunk since raises SIGBUS. */
#pragma once
#include <stdbool.h>

/* Makes that end the process with a message and status 234, and if @with_json also with a document of docs/json.md. */
void cli_catch_shrinking_files(bool with_json);
