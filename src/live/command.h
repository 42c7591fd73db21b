/* A command that is held between fork and exec, so that probes can be in place before its first instruction. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct CxpCommand CxpCommand;

/* Looks @argv[0] up as a shell does, and forks. If we die or free it before the release, the command never runs. */
CxpCommand *cxp_command_hold(char *const *argv, GError **error);
/* Leaves a command that was released running. */
void cxp_command_free(CxpCommand *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CxpCommand, cxp_command_free)

int cxp_command_pid(const CxpCommand *self);

/* Is called while the command stands still: after its exec, and after each library that it starts with has been
 * loaded. True once it has seen enough. */
typedef struct CxpLoadWatcher {
    bool (*look)(void *data);
    void *data;
} CxpLoadWatcher;

/* Lets it run. False if exec failed. @watcher may be NULL. */
bool cxp_command_release(CxpCommand *self, const CxpLoadWatcher *watcher, GError **error);
/* False while it runs. Else it is reaped, and @wait_status is as waitpid() gives it. */
bool cxp_command_has_ended(CxpCommand *self, int *wait_status);
