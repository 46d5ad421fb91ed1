/* The binned columns, arranged for filling histograms a row at a time.
 *
 * Each bin has a slot in the histogram. Columns go into panels of bytes, unless one bin holds most
 * of their rows: then each row lists only its slots outside that bin. */
#ifndef SX_BOOSTING_LAYOUT_H
#define SX_BOOSTING_LAYOUT_H
#include "boosting/bands.h"
#include "boosting/histogram.h"
#include "boosting/partition.h"
#include "boosting/sparse_bins.h"

/* Columns [first, last), as a panel or else as lists of slots counted from the group's first. */
typedef struct {
    ptrdiff_t first, last;
    sx_panel panel;
    sx_slot_lists lists;
} sx_column_group;

/* Threads share the large nodes of tall data by rows. Otherwise each takes a share of the columns,
 * whose histograms then stay in its cache. A share may end inside a panel, but not inside lists. */
typedef struct {
    ptrdiff_t n_rows, n_columns, n_groups, n_shares;
    ptrdiff_t n_positions; /* the caller's columns, whether they vary or not */
    ptrdiff_t n_entries;   /* of its sparse columns */
    bool is_tall;
    sx_slotted_column *columns; /* those that vary and are not rare, in another order */
    sx_rare_columns *rare;      /* NULL if there are none */
    ptrdiff_t n_varying;
    ptrdiff_t *by_position; /* those that vary, in the caller's order; rare column j is ~j */
    ptrdiff_t *first_slots; /* by column; one more entry holds the number of slots */
    sx_column_group *groups;
    ptrdiff_t *first_columns; /* by share, and one more */
    int n_threads;
} sx_histogram_layout;

/* The columns of several tables with the same rows, counted end to end. All must outlive the
 * layout. */
typedef struct {
    const sx_bins *const *tables;
    ptrdiff_t n_tables;
    const sx_sparse_bins *sparse; /* unless NULL, its columns come first */
    int n_threads;                /* that will share the work on one tree */
    bool is_tall;
} sx_layout_plan;

/* Whether so many threads do better to share these rows than to share the columns. */
bool sx_is_tall(ptrdiff_t n_rows, int n_threads);

sx_status sx_lay_out(sx_run *run, sx_arena *arena, const sx_layout_plan *plan,
                     sx_histogram_layout *layout);

/* Puts the columns of two layouts of the same rows end to end, copying none of their
 * bytes. So boosters can have most columns in common. Both must outlive the result, and only the
 * first may be sparse. */
sx_status sx_join_layouts(sx_arena *arena, const sx_histogram_layout *first,
                          const sx_histogram_layout *second, sx_histogram_layout *joined);

/* Returns the column's bin for each row. A sparse column's are written to `room`. */
const uint8_t *sx_bins_by_row(const sx_slotted_column *column, ptrdiff_t n_rows, uint8_t *room);

#endif
