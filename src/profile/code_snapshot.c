/* Looks up and frees code snapshots. */
#include "profile/code_snapshot.h"

#include "profile/symbols.h"

const struct code_snapshot *code_snapshots_find(const code_snapshot_vec *snapshots,
						const struct function *function)
{
	vec_foreach(snapshot, snapshots) {
		if (snapshot->start == function->start && snapshot->size == function->size &&
		    snapshot->image == function->image)
			return snapshot;
	}
	return nullptr;
}

void code_snapshots_free(code_snapshot_vec *snapshots)
{
	vec_foreach(snapshot, snapshots)
		free(snapshot->bytes);
	vec_free(snapshots);
}
