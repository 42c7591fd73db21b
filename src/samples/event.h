/* The events of a recording, and the layout that each gives its records. */
#pragma once
#include "cxxprobe.h"
#include "samples/record.h"

typedef struct CxpRecordedEvent {
    CxxprobeRecordedEvent shown;
    struct perf_event_attr attr;
} CxpRecordedEvent;

/* What is not recorded is zero. Readers are into the record. */
typedef struct CxpRawSample {
    const CxpRecordedEvent *event;
    int32_t pid, tid;
    uint32_t cpu;
    uint64_t ip, time, data_address, period;
    CxpReader counters; /* of perf record -e '{a,b}:S': for cxp_recorded_events_take_counter() */
    CxpReader chain;    /* 64-bit addresses and context marks */
    CxpReader raw;
    uint64_t register_abi;
    CxpReader registers; /* 64 bits for each bit of the event's mask */
    CxpReader stack;
} CxpRawSample;

typedef struct CxpRecordedEvents CxpRecordedEvents;

CxpRecordedEvents *cxp_recorded_events_new(void);
void cxp_recorded_events_free(CxpRecordedEvents *self);

/* Takes a perf_event_attr, which says its own size, from @reader. NULL if it is damaged. */
CxpRecordedEvent *cxp_recorded_events_add(CxpRecordedEvents *self, CxpReader *reader);
/* @ids holds the 64-bit numbers by which records name @event. */
void cxp_recorded_events_add_ids(CxpRecordedEvents *self, CxpRecordedEvent *event, CxpReader ids);
void cxp_recorded_events_rename(CxpRecordedEvents *self, CxpRecordedEvent *event, const char *name);

/* CxpRecordedEvent, as they were added. */
const GPtrArray *cxp_recorded_events_all(const CxpRecordedEvents *self);
CxpRecordedEvent *cxp_recorded_events_by_id(const CxpRecordedEvents *self, uint64_t id);

/* When one of the kernel's records was written. False if it does not say. */
bool cxp_recorded_events_time_of(const CxpRecordedEvents *self, const CxpRecord *record, uint64_t *time);
/* False if the record is damaged. */
bool cxp_recorded_events_parse(const CxpRecordedEvents *self, const CxpRecord *record, CxpRawSample *sample);
/* A sample with counters stands for one sample of each event that has moved since the last. Takes the next of those.
 * NULL when there are no more. */
const CxpRecordedEvent *cxp_recorded_events_take_counter(CxpRecordedEvents *self, CxpRawSample *sample,
                                                         uint64_t *period);
