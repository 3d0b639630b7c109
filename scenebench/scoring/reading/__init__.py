"""Finding the answer in what a model wrote. No reader looks at the key."""
