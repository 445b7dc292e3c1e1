"""A small simulated shop, whose baskets mix parts of named intents with staples."""

import random

from stream_lism.baskets.batch import Baskets
from stream_lism.baskets.packing import from_rows

INTENTS = {
    "taco night": ["taco shells", "salsa", "minced beef", "sour cream", "jalapeños", "limes"],
    "pasta dinner": ["spaghetti", "passata", "parmesan", "basil", "garlic bread"],
    "baking day": ["flour", "caster sugar", "baking powder", "vanilla", "butter", "eggs"],
    "cooked breakfast": ["bacon", "eggs", "baked beans", "mushrooms", "hash browns"],
    "barbecue": ["charcoal", "burger buns", "minced beef", "ketchup", "firelighters", "corn cobs"],
    "curry night": ["basmati rice", "curry paste", "naan", "coconut milk", "coriander", "limes"],
    "new baby": ["nappies", "baby wipes", "formula", "barrier cream"],
    "cat care": ["cat food", "cat litter", "cat treats"],
    "film night": ["popcorn", "cola", "nachos", "salsa", "ice cream"],
    "a cold": ["tissues", "lemons", "honey", "throat sweets", "paracetamol"],
    "sushi": ["sushi rice", "nori", "wasabi", "soy sauce", "salmon"],
    "spring cleaning": ["bleach", "sponges", "rubber gloves", "bin bags", "glass cleaner"],
    "cream tea": ["scones", "clotted cream", "jam", "tea"],
    "birthday": ["candles", "balloons", "wrapping paper", "card", "ice cream"],
    "gin and tonic": ["gin", "tonic water", "ice", "lemons"],
    "packed lunch": ["sandwich bags", "ham", "crisps", "juice boxes", "cereal bars"],
}
STAPLES = ["milk", "bread", "bananas", "apples", "toilet roll", "potatoes", "onions", "coffee"]


def simulated_shop(baskets: int = 20_000, seed: int = 0) -> Baskets:
    """Each basket holds about half of one or two intents, some staples and often a bag."""
    chance = random.Random(seed)
    intents = list(INTENTS.values())

    def basket() -> list[str]:
        wanted = [
            item for intent in chance.sample(intents, chance.randint(1, 2)) for item in intent
        ]
        return [
            *(item for item in wanted if chance.random() < 0.5),
            *chance.sample(STAPLES, chance.randint(1, 3)),
            *["carrier bag"] * (chance.random() < 0.6),
        ]

    return from_rows(basket() for _ in range(baskets))
