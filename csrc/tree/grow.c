#include "tree/grow.h"

#include <string.h>

#include "tree/best_split.h"
#include "tree/divide.h"

enum { NODES_BETWEEN_POLLS = 64 };

/* A lighter node is not split, since the squares in its gains would underflow. */
static const double LEAST_TOTAL = 1e-140;

sx_grower *sx_open_grower(const sx_tree_plan *plan) {
    sx_arena arena = {0};
    sx_grower *grower = SX_TAKE_ZEROED(&arena, sx_grower, 1);
    if (!grower) return NULL;
    ptrdiff_t n = plan->bins->x.n_rows, p = plan->bins->x.n_columns;
    grower->plan = plan;
    grower->samples = SX_TAKE_ZEROED(&arena, sx_sample, n + SX_SPARE_SAMPLES);
    grower->spare = SX_TAKE_ZEROED(&arena, sx_sample, n + SX_SPARE_SAMPLES);
    grower->sides = SX_TAKE(&arena, uint8_t, n);
    grower->groups = SX_TAKE(&arena, sx_group, plan->n_classes + 1);
    grower->class_starts = SX_TAKE(&arena, ptrdiff_t, plan->n_classes + 1);
    grower->columns = SX_TAKE(&arena, int32_t, p);
    grower->ranking = SX_TAKE(&arena, sx_split, sx_min(plan->max_surrogates, p) + 1);
    grower->arena = arena;
    if (!arena.failed && sx_open_splitter(&grower->splitter, plan) == SX_OK) return grower;
    sx_close_grower(grower);
    return NULL;
}

void sx_close_grower(sx_grower *grower) {
    if (!grower) return;
    sx_release(&grower->splitter.arena);
    sx_release(&grower->tallies.arena);
    sx_release(&grower->store.arena);
    sx_release(&grower->listing);
    sx_arena arena = grower->arena; /* it holds the grower */
    sx_release(&arena);
}

/* Lists the rows in use by class, and returns their number. */
static ptrdiff_t list_samples(sx_grower *grower, const double *weight) {
    const sx_tree_plan *plan = grower->plan;
    ptrdiff_t n = 0, *starts = grower->class_starts;
    for (int32_t row = 0; row < plan->bins->x.n_rows; row++) {
        grower->spare[n] = (sx_sample){weight[row], row, plan->y[row]};
        n += weight[row] > 0;
    }
    memset(starts, 0, (size_t)(plan->n_classes + 1) * sizeof *starts);
    bool integral = true;
    for (const sx_sample *s = grower->spare; s < grower->spare + n; s++) {
        starts[s->label + 1]++;
        integral &= s->weight < INT32_MAX && s->weight == (int32_t)s->weight;
    }
    for (ptrdiff_t k = 0; k < plan->n_classes; k++) starts[k + 1] += starts[k];
    for (ptrdiff_t i = 0; i < n; i++)
        grower->samples[starts[grower->spare[i].label]++] = grower->spare[i];
    grower->integer_weights = integral;
    return n;
}

/* Sets up the search for a primary split, whose groups are the classes in the node. */
static void set_impurity_problem(sx_grower *grower, const sx_pending *node) {
    const sx_tree_plan *plan = grower->plan;
    const sx_sample *samples = node->samples;
    sx_split_problem problem = {.samples = samples,
                                .groups = grower->groups,
                                .n_rows = node->n_rows,
                                .size = plan->counts_cases ? 0 : node->n_rows,
                                .min_leaf = plan->min_leaf,
                                .counts_cases = plan->counts_cases,
                                .lightest = INFINITY,
                                .integral = grower->integer_weights && !plan->split_factor,
                                .criterion = plan->criterion,
                                .missing_aside = plan->surrogates};
    grower->lightest = INFINITY, grower->heaviest = 0;
    for (ptrdiff_t i = 0; i < problem.n_rows;) {
        int32_t label = samples[i].label;
        double sum = 0, lightest = INFINITY, heaviest = 0;
        for (; i < problem.n_rows && samples[i].label == label; i++) {
            double weight = samples[i].weight;
            sum += weight;
            lightest = sx_smaller(lightest, weight), heaviest = sx_larger(heaviest, weight);
        }
        if (plan->counts_cases) problem.size += (ptrdiff_t)sum, lightest = heaviest = 1;
        double factor = plan->split_factor ? plan->split_factor[label] : 1;
        grower->groups[problem.n_groups++] = (sx_group){i, sum, factor, label};
        problem.total += sum * factor;
        problem.lightest = sx_smaller(problem.lightest, lightest * factor);
        problem.heaviest = sx_larger(problem.heaviest, heaviest * factor);
        grower->lightest = sx_smaller(grower->lightest, lightest);
        grower->heaviest = sx_larger(grower->heaviest, heaviest);
    }
    grower->splitter.problem = problem;
}

static double mass_of(const sx_tree_plan *plan, const sx_group *group) {
    return group->weight * (plan->risk_factor ? plan->risk_factor[group->label] : 1);
}

static double risk_of(const sx_tree_plan *plan, const sx_split_problem *problem, int32_t label) {
    double risk = 0;
    for (int g = 0; g < problem->n_groups; g++)
        risk += problem->groups[g].weight * sx_cost(plan, problem->groups[g].label, label);
    return risk;
}

/* Finds the class of least risk. Of classes that differ only by rounding, the first wins. */
static sx_node_facts describe_node(const sx_tree_plan *plan, const sx_split_problem *problem) {
    sx_node_facts facts = {.n_rows = (int32_t)problem->n_rows};
    double best = plan->loss ? INFINITY : -1;
    for (int g = 0; g < problem->n_groups; g++) facts.weight += problem->groups[g].weight;
    for (int g = 0; g < problem->n_groups && !plan->loss; g++) {
        double mass = mass_of(plan, &problem->groups[g]);
        if (mass > best * (1 + 1e-12)) best = mass, facts.label = problem->groups[g].label;
    }
    for (int32_t k = 0; k < plan->n_classes && plan->loss; k++) {
        double risk = risk_of(plan, problem, k);
        if (risk < best * (1 - 1e-12)) best = risk, facts.label = k;
    }
    facts.risk = risk_of(plan, problem, facts.label);
    return facts;
}

static sx_status add_nodes(sx_grower *grower, ptrdiff_t count) {
    SX_TRY(sx_add_nodes(&grower->store, count));
    SX_RESERVE(&grower->arena, grower->facts, grower->facts_room, grower->store.n_nodes);
    memset(grower->facts + grower->store.n_nodes - count, 0, (size_t)count * sizeof *grower->facts);
    return SX_OK;
}

static sx_status note_masses(sx_grower *grower, ptrdiff_t node) {
    const sx_split_problem *problem = &grower->splitter.problem;
    ptrdiff_t n_classes = grower->plan->n_classes;
    SX_RESERVE(&grower->arena, grower->masses, grower->mass_room,
               grower->store.n_nodes * n_classes);
    double *masses =
        memset(grower->masses + node * n_classes, 0, (size_t)n_classes * sizeof(double));
    for (int g = 0; g < problem->n_groups; g++)
        masses[problem->groups[g].label] = mass_of(grower->plan, &problem->groups[g]);
    return SX_OK;
}

static sx_status make_leaf(sx_grower *grower, ptrdiff_t node) {
    const sx_tree_plan *plan = grower->plan;
    const sx_split_problem *problem = &grower->splitter.problem;
    sx_store *store = &grower->store;
    int32_t label = grower->facts[node].label;
    double total = 0, mass = 0;
    for (int g = 0; g < problem->n_groups; g++)
        total += problem->groups[g].weight, mass += mass_of(plan, &problem->groups[g]);
    for (ptrdiff_t i = 0; plan->leaves && i < problem->n_rows; i++)
        plan->leaves[problem->samples[i].row] = (int32_t)node;
    store->nodes[node].rule = SX_LEAF | label, store->values[node] = mass / total;
    if (!plan->shares || problem->n_groups == 1) return SX_OK;
    store->values[node] = 0;
    for (ptrdiff_t g = 0, last = node; g < problem->n_groups; g++) {
        ptrdiff_t at = node;
        if (problem->groups[g].label != label) {
            SX_TRY(add_nodes(grower, 1));
            store->nodes[last].child = (int32_t)(at = store->n_nodes - 1);
            last = at;
        }
        store->nodes[at].rule = SX_LEAF | problem->groups[g].label;
        store->values[at] = mass_of(plan, &problem->groups[g]) / total;
    }
    return SX_OK;
}

/* A category that does no better than chance is replaced by another draw, which finds the few that
 * matter among many. The limit on such draws keeps the trees unlike each other. If the columns
 * drawn give no split at all, a whole new set is drawn. */
static sx_status choose_split(sx_run *run, sx_grower *grower, sx_split *split) {
    ptrdiff_t p = grower->plan->bins->x.n_columns, n_tried = grower->plan->n_tried;
    int32_t *columns = grower->columns;
    if (sx_tries_all_columns(grower->plan))
        return sx_find_split(run, &grower->splitter, columns, p, split);
    const ptrdiff_t most_drawn = sx_min(3 * n_tried, p / 3);
    for (ptrdiff_t first = 0, n = n_tried; n > 0;) {
        grower->splitter.n_uninformative = 0;
        for (ptrdiff_t c = first; c < first + n; c++) {
            ptrdiff_t other = c + sx_random_below(&grower->random, (uint32_t)(p - c));
            int32_t drawn = columns[other];
            columns[other] = columns[c], columns[c] = drawn;
        }
        SX_TRY(sx_find_split(run, &grower->splitter, columns + first, n, split));
        first += n;
        n = sx_min(grower->splitter.n_uninformative, most_drawn - first);
        if (n <= 0 && split->column < 0) n = sx_min(n_tried, p - first);
    }
    return SX_OK;
}

/* `children` has the larger one first. */
static sx_status hand_down_tally(sx_run *run, sx_grower *grower, const sx_pending *parent,
                                 sx_pending *children) {
    sx_tallied larger = {children[0].samples, children[0].n_rows, &children[0].tally};
    sx_tallied smaller = {children[1].samples, children[1].n_rows, &children[1].tally};
    if (children->depth < grower->plan->max_depth &&
        larger.n_rows + smaller.n_rows == parent->n_rows) /* rows may stop at a node */
        return sx_tally_children(run, &grower->tallies, parent->tally, smaller, larger);
    sx_return_tally(&grower->tallies, parent->tally);
    return SX_OK;
}

/* Makes the node a leaf, or splits it and adds its children to the stack. */
static sx_status split_or_stop(sx_run *run, sx_grower *grower, sx_pending node, double least_risk,
                               sx_pending *stack, int *n_pending) {
    const sx_tree_plan *plan = grower->plan;
    const sx_split_problem *problem = &grower->splitter.problem;
    set_impurity_problem(grower, &node);
    grower->facts[node.node] = describe_node(plan, problem);
    if (plan->class_masses) SX_TRY(note_masses(grower, node.node));
    sx_split split = {.column = -1};
    if (problem->n_groups > 1 && grower->facts[node.node].risk > least_risk &&
        problem->total > LEAST_TOTAL &&
        problem->size >= sx_max(plan->min_split, 2 * plan->min_leaf) &&
        node.depth < plan->max_depth) {
        if (node.depth == 0)
            SX_TRY(sx_tally_root(run, &grower->tallies, plan, problem, &node.tally));
        grower->splitter.problem.tally = node.tally;
        SX_TRY(choose_split(run, grower, &split));
    }
    if (split.column < 0) {
        sx_return_tally(&grower->tallies, node.tally);
        return make_leaf(grower, node.node);
    }

    ptrdiff_t n_left, n_right, child = grower->store.n_nodes;
    SX_TRY(sx_divide(run, grower, &node, &split, &n_left, &n_right));
    grower->facts[node.node].gain = split.gain;
    SX_TRY(add_nodes(grower, 2));
    /* The smaller child goes first, so the stack holds at most one node per halving. */
    bool left_first = n_left <= n_right;
    stack[*n_pending + left_first] =
        (sx_pending){node.spare, node.samples, n_left, node.depth + 1, child, NULL};
    stack[*n_pending + !left_first] = (sx_pending){
        node.spare + n_left, node.samples + n_left, n_right, node.depth + 1, child + 1, NULL};
    *n_pending += 2;
    return node.tally ? hand_down_tally(run, grower, &node, stack + *n_pending - 2) : SX_OK;
}

sx_status sx_grow(sx_run *run, sx_grower *grower, const double *weight, double least_risk,
                  uint64_t seed, sx_grown *grown) {
    grower->splitter.level = run->level;
    grower->splitter.kernels = sx_screen_kernels_at(run->level);
    grower->random = (sx_random){seed};
    grower->n_surrogates = 0, grower->last_gap.below = NULL;
    for (int32_t j = 0; j < grower->plan->bins->x.n_columns; j++) grower->columns[j] = j;
    sx_clear_store(&grower->store);
    SX_TRY(add_nodes(grower, 1));

    sx_pending stack[SX_MOST_PENDING];
    stack[0] =
        (sx_pending){grower->samples, grower->spare, list_samples(grower, weight), 0, 0, NULL};
    for (int n_pending = 1, countdown = 0; n_pending > 0;) {
        sx_pending node = stack[--n_pending];
        if ((countdown -= 1 + (int)(node.n_rows >> 8)) < 0) {
            if (sx_stopped(run)) return SX_STOPPED;
            countdown = NODES_BETWEEN_POLLS;
        }
        SX_TRY(split_or_stop(run, grower, node, least_risk, stack, &n_pending));
    }
    sx_write_last_cut(grower);
    SX_TRY(sx_close_tree(&grower->store));
    *grown = (sx_grown){sx_trees_of(&grower->store), grower->store.n_nodes, grower->facts,
                        grower->masses, NULL};
    return grower->plan->surrogates ? sx_list_surrogates(grower, grown) : SX_OK;
}
