/* The recording runtime stands in for CANN's libraries. It computes nothing.
 *
 * exports.c is generated from the wheel under test, with one of these macros on each line.
 * A function that runtime.c defines takes the place of the generated one.
 */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { SUCCESS = 0, NO_MEMORY = 207001, NO_CONTEXT = 107002 };

/* Add the line "KIND NAME" to the record. */
void record(const char *kind, const char *name);

/* A function that has only an effect on the card, and so may do nothing here. */
#define IGNORED(name) __attribute__((weak)) long name(void) { return SUCCESS; }

/* A function that should give an answer, which we do not have. Its caller may go wrong. */
#define UNANSWERED(name) \
    __attribute__((weak)) long name(void) { record("gap", #name); return SUCCESS; }

/* An aclnn operator. Its caller has set the workspace size to zero already. */
#define OPERATOR(name) \
    int name##GetWorkspaceSize(void) { return SUCCESS; } \
    int name(void) { record("call", #name); return SUCCESS; }
