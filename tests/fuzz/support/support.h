/* What the fuzz targets share. */
#pragma once
#include "cxxprobe.h"
#include <glib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxxprobeProgram, cxxprobe_program_free)

/* Writes the input to a file of this process's own, and returns its path. */
const char *fuzz_write_input(const uint8_t *data, size_t size);
/* The input, or a file, as a program without the index cache; NULL if it is refused. */
CxxprobeProgram *fuzz_open_program(const uint8_t *data, size_t size);
CxxprobeProgram *fuzz_open_path(const char *path);
/* Asks what a user might ask of fixtures/fuzz/tiny.cpp: probes with arguments, their frames, and listings. */
void fuzz_question_program(CxxprobeProgram *program, unsigned question);
/* A mutation seldom matters to more than one question, so an ELF file names one in its header's padding. Seeds have
 * 0 there, and are asked all. */
#define FUZZ_ALL_QUESTIONS 0
unsigned fuzz_question_of(const uint8_t *data, size_t size);
void fuzz_mutate_question(uint8_t *data, size_t size, unsigned seed);

/* A free mutation mostly shifts a file's parts away from their headers, and gets no further than opening it. These
 * move nothing, and return @size. The second keeps to the ELF sections that match one of @globs, which ends in NULL. */
size_t fuzz_mutate_in_place(uint8_t *data, size_t size, unsigned seed);
size_t fuzz_mutate_section(uint8_t *data, size_t size, unsigned seed, const char *const *globs);

/* Reads all of a string, which may be NULL, so that the sanitizers see a bad one. */
void fuzz_read_text(const char *text);
