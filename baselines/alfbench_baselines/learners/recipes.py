"""What the learners' recipes have in common."""

from functools import partial

from alfbench import Recipe

# Unless it says otherwise, published code has no augmentation and a constant rate.
as_published = partial(Recipe, cosine_decay=False, augment=False, validate_every=500)

five_way = partial(Recipe, ways=5, shots=5, queries=5, validate_every=250)


def as_learn2learn(learning_rate: float) -> dict[str, Recipe]:
    """Its examples of MAML and ANIL, which Bae et al. ran: as many queries as shots."""
    return {
        f"paper-{shots}shot": as_published(60_000, 5, shots, shots, learning_rate, episodes=32)
        for shots in (1, 5)
    }
