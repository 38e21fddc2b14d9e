"""How fast culling is (`speed`), and which settings serve best (`advice`)."""
