"""Changes to a row that give it another prediction."""
