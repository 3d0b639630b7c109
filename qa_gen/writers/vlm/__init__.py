"""Writers that ask a vision-language model, and check what it proposes."""
