#include "samples/tasks.h"

#include "samples/record.h"

/* A thread is still sampled for a moment after its EXIT record. So it is forgotten only once this many more have gone.
 */
#define KEPT_AFTER_EXIT 512

/* What the threads of a process share. Counted by reference. */
typedef struct Group {
    int32_t pid;
    CxpProcess *process;
} Group;

typedef struct Thread {
    const char *name;
    Group *group;
    bool has_exited;
} Thread;

struct CxpTasks {
    CxpModules *modules;
    GStringChunk *names;
    GHashTable *threads; /* Thread by id */
    GQueue exited;       /* ids, the oldest first */
};

static Group *group_new(int32_t pid, CxpProcess *process)
{
    Group *group = g_rc_box_new(Group);
    *group = (Group){pid, process};
    return group;
}

static void group_clear(void *group)
{
    cxp_process_free(((Group *)group)->process);
}

static void thread_free(void *thread)
{
    g_rc_box_release_full(((Thread *)thread)->group, group_clear);
    g_free(thread);
}

CxpTasks *cxp_tasks_new(CxpModules *modules)
{
    CxpTasks *self = g_new0(CxpTasks, 1);
    self->modules = modules;
    self->names = g_string_chunk_new(1024);
    self->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
    return self;
}

void cxp_tasks_free(CxpTasks *self)
{
    if (!self)
        return;
    g_queue_clear(&self->exited);
    g_hash_table_unref(self->threads);
    g_string_chunk_free(self->names);
    g_free(self);
}

/* Takes over a reference to @group. Without a @name, it gets the one that perf would give it. */
static Thread *add_thread(CxpTasks *self, int32_t tid, const char *name, Group *group)
{
    g_autofree char *by_number = name ? NULL : tid ? g_strdup_printf(":%d", tid) : g_strdup("swapper");
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){.name = name ? name : g_string_chunk_insert_const(self->names, by_number), .group = group};
    g_hash_table_insert(self->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static Thread *find_thread(CxpTasks *self, int32_t pid, int32_t tid)
{
    Thread *thread = g_hash_table_lookup(self->threads, GINT_TO_POINTER(tid));
    if (thread && thread->group->pid == pid)
        return thread;
    return add_thread(self, tid, NULL,
                      tid == pid ? group_new(pid, cxp_process_new(self->modules, pid))
                                 : g_rc_box_acquire(find_thread(self, pid, pid)->group));
}

CxpThread cxp_tasks_thread(CxpTasks *self, int32_t pid, int32_t tid)
{
    const Thread *thread = find_thread(self, pid, tid);
    return (CxpThread){thread->name, thread->group->process};
}

static int32_t read_id(CxpRecord *record)
{
    return (int32_t)cxp_reader_u32(&record->body);
}

static bool apply_comm(CxpTasks *self, CxpRecord *record)
{
    int32_t pid = read_id(record), tid = read_id(record);
    const char *name = cxp_reader_string(&record->body);
    if (record->body.failed)
        return false;
    name = g_string_chunk_insert_const(self->names, name);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        add_thread(self, tid, name, group_new(pid, cxp_process_new(self->modules, pid)));
    else
        find_thread(self, pid, tid)->name = name;
    return true;
}

static bool apply_fork(CxpTasks *self, CxpRecord *record)
{
    int32_t pid = read_id(record), parent_pid = read_id(record), tid = read_id(record), parent_tid = read_id(record);
    if (record->body.failed)
        return false;
    /* perf makes such records up for what was running already, and gives the real name and maps after them. */
    if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
        return true;
    const Thread *parent = find_thread(self, parent_pid, parent_tid);
    add_thread(self, tid, parent->name,
               pid == parent_pid ? g_rc_box_acquire(parent->group)
                                 : group_new(pid, cxp_process_fork(parent->group->process, pid)));
    return true;
}

static bool apply_exit(CxpTasks *self, CxpRecord *record)
{
    int32_t pid = read_id(record);
    read_id(record);
    int32_t tid = read_id(record);
    if (record->body.failed)
        return false;
    find_thread(self, pid, tid)->has_exited = true;
    g_queue_push_tail(&self->exited, GINT_TO_POINTER(tid));
    if (self->exited.length > KEPT_AFTER_EXIT) {
        void *oldest = g_queue_pop_head(&self->exited);
        const Thread *thread = g_hash_table_lookup(self->threads, oldest);
        if (thread && thread->has_exited)
            g_hash_table_remove(self->threads, oldest);
    }
    return true;
}

/* The part of an MMAP2 record that an MMAP record lacks. Returns the build id, if it has one. */
static char *read_identity(CxpRecord *record, CxpFileIdentity *file)
{
    CxpReader fields = cxp_reader_slice(&record->body, 24);
    cxp_reader_take(&record->body, 8); /* the protection and the flags */
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        size_t size = cxp_reader_u32(&fields) & 0xff;
        const uint8_t *id = cxp_reader_take(&fields, size);
        return id && size ? cxp_build_id_text((CxpBytes){id, size}) : NULL;
    }
    cxp_reader_take(&fields, 8); /* the device */
    file->inode = cxp_reader_u64(&fields);
    file->generation = cxp_reader_u64(&fields);
    return NULL;
}

/* "/lib/modules/6.1/snd-pcm.ko.xz" is "[snd_pcm]", which is also what perf calls a module whose file it cannot find. */
static char *kernel_module_name(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    name[strcspn(name, ".")] = '\0';
    return g_strdelimit(name[0] == '[' ? g_strdup(name) : g_strconcat("[", name, "]", NULL), "-", '_');
}

/* The kernel's own mapping is named after a symbol, and has that symbol's address for an offset. */
static void note_kernel(CxpOrigin *origin, const CxpFileIdentity *file, uint64_t start, uint64_t file_offset)
{
    if (!g_str_has_prefix(file->path, CXP_KERNEL_NAME)) {
        g_hash_table_insert(origin->kernel_modules, kernel_module_name(file->path), GSIZE_TO_POINTER(start));
        return;
    }
    g_free(origin->kernel_anchor);
    origin->kernel_anchor = g_strdup(file->path + strlen(CXP_KERNEL_NAME));
    origin->kernel_anchor_address = file_offset;
    if (file->build_id)
        g_hash_table_insert(origin->build_ids, g_strdup(CXP_KERNEL_NAME), g_strdup(file->build_id));
}

static bool apply_mmap(CxpTasks *self, CxpRecord *record)
{
    int32_t pid = read_id(record), tid = read_id(record);
    uint64_t start = cxp_reader_u64(&record->body), size = cxp_reader_u64(&record->body);
    uint64_t file_offset = cxp_reader_u64(&record->body);
    CxpFileIdentity file = {0};
    g_autofree char *build_id = record->type == PERF_RECORD_MMAP2 ? read_identity(record, &file) : NULL;
    file.build_id = build_id;
    file.path = cxp_reader_string(&record->body);
    if (record->body.failed)
        return false;
    if (cxp_record_mode(record) == PERF_RECORD_MISC_KERNEL)
        note_kernel(cxp_modules_origin(self->modules), &file, start, file_offset);
    else if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
        cxp_process_map(find_thread(self, pid, tid)->group->process, start, size, file_offset, &file);
    return true;
}

static bool apply_kernel_symbol(CxpTasks *self, CxpRecord *record)
{
    uint64_t start = cxp_reader_u64(&record->body), size = cxp_reader_u32(&record->body);
    uint16_t type = cxp_reader_u16(&record->body), flags = cxp_reader_u16(&record->body);
    const char *name = cxp_reader_string(&record->body);
    if (record->body.failed)
        return false;
    if (type == PERF_RECORD_KSYMBOL_TYPE_BPF && !(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
        cxp_modules_add_bpf(self->modules, name, (CxpRange){start, start + size});
    return true;
}

bool cxp_tasks_apply(CxpTasks *self, CxpBytes bytes)
{
    CxpRecord record = cxp_record_parse(bytes);
    switch (record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return apply_mmap(self, &record);
    case PERF_RECORD_COMM:
        return apply_comm(self, &record);
    case PERF_RECORD_FORK:
        return apply_fork(self, &record);
    case PERF_RECORD_EXIT:
        return apply_exit(self, &record);
    case PERF_RECORD_KSYMBOL:
        return apply_kernel_symbol(self, &record);
    default:
        return !record.body.failed;
    }
}
