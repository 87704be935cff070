"""The spaCy component, its factory and its scorer."""
