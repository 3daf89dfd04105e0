"""The paper's claims, and what the studies say of them."""
