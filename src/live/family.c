#include "live/family.h"
#include "samples/record.h"

struct CxpFamily {
    int command;      /* until its exec; then 0 */
    GHashTable *pids; /* a process stays until its id is given to another */
    uint64_t lost;
};

CxpFamily *cxp_family_new(int command)
{
    CxpFamily *self = g_new(CxpFamily, 1);
    *self = (CxpFamily){.command = command, .pids = g_hash_table_new(NULL, NULL)};
    return self;
}

void cxp_family_free(CxpFamily *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->pids);
    g_free(self);
}

static void apply_exec(CxpFamily *self, int32_t pid)
{
    if (self->command && pid == self->command) {
        g_hash_table_add(self->pids, GINT_TO_POINTER(pid));
        self->command = 0;
    }
}

static void apply_fork(CxpFamily *self, CxpReader *body)
{
    int32_t pid = (int32_t)cxp_reader_u32(body), parent = (int32_t)cxp_reader_u32(body);
    /* A process outside our pid namespace has the id 0. */
    if (pid && cxp_family_has(self, parent))
        g_hash_table_add(self->pids, GINT_TO_POINTER(pid));
    else
        g_hash_table_remove(self->pids, GINT_TO_POINTER(pid));
}

void cxp_family_apply(CxpFamily *self, const CxpLiveRecord *record)
{
    CxpRecord news = cxp_record_parse(cxp_record_rest(record, sizeof *record));
    switch (news.type) {
    case PERF_RECORD_COMM:
        apply_exec(self, (int32_t)cxp_reader_u32(&news.body));
        break;
    case PERF_RECORD_FORK:
        apply_fork(self, &news.body);
        break;
    case PERF_RECORD_LOST:
        cxp_reader_u64(&news.body);
        self->lost += cxp_reader_u64(&news.body);
        break;
    }
}

bool cxp_family_has(const CxpFamily *self, int32_t pid)
{
    return g_hash_table_contains(self->pids, GINT_TO_POINTER(pid));
}

uint64_t cxp_family_lost(const CxpFamily *self)
{
    return self->lost;
}
