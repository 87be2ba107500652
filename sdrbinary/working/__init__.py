"""Working matrices: wOPG as published, its competitors, and the start of the refinement."""
