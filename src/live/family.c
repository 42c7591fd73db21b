#include "live/family.h"
#include "samples/record.h"

struct CxpFamily {
    GHashTable *tids;
    uint64_t lost;
};

CxpFamily *cxp_family_new(void)
{
    CxpFamily *self = g_new(CxpFamily, 1);
    *self = (CxpFamily){.tids = g_hash_table_new(NULL, NULL)};
    return self;
}

void cxp_family_free(CxpFamily *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->tids);
    g_free(self);
}

static void *tid_after(CxpReader body, size_t other_ids)
{
    cxp_reader_take(&body, other_ids * sizeof(uint32_t));
    return GUINT_TO_POINTER(cxp_reader_u32(&body));
}

void cxp_family_apply(CxpFamily *self, const CxpLiveRecord *record)
{
    CxpRecord news = cxp_record_parse(cxp_record_rest(record, sizeof *record));
    switch (news.type) {
    case PERF_RECORD_COMM: /* an exec: the command's first, or one that gives a thread its process's id */
        g_hash_table_add(self->tids, tid_after(news.body, 1));
        break;
    case PERF_RECORD_FORK:
        g_hash_table_add(self->tids, tid_after(news.body, 2));
        break;
    case PERF_RECORD_EXIT:
        g_hash_table_remove(self->tids, tid_after(news.body, 2));
        break;
    case PERF_RECORD_LOST:
        cxp_reader_u64(&news.body);
        self->lost += cxp_reader_u64(&news.body);
        break;
    }
}

bool cxp_family_has(const CxpFamily *self, int32_t tid)
{
    return g_hash_table_contains(self->tids, GINT_TO_POINTER(tid));
}

uint64_t cxp_family_lost(const CxpFamily *self)
{
    return self->lost;
}
