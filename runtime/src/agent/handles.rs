//! The values in `TOOLS`, `EFFORT` and `MODES`. Each fits the sessions of one agent only.

use std::fmt;
use std::marker::PhantomData;

use crate::model::Level;

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($inner:ty), $make:ident) => {
        $(#[$doc])*
        pub struct $name<A>(pub(crate) $inner, PhantomData<fn() -> A>);

        #[doc(hidden)]
        #[must_use]
        pub const fn $make<A>(inner: $inner) -> $name<A> {
            $name(inner, PhantomData)
        }

        impl<A> Clone for $name<A> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<A> Copy for $name<A> {}

        impl<A> PartialEq for $name<A> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<A> Eq for $name<A> {}

        impl<A> fmt::Debug for $name<A> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.name()).finish()
            }
        }

        impl<A> fmt::Display for $name<A> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

handle! {
    /// A tool that agent `A` declared: a field of `A::TOOLS`.
    Tool(&'static str), tool
}

handle! {
    /// A level within the effort policy of agent `A`: a field of `A::EFFORT`.
    Effort(Level), effort
}

handle! {
    /// A mode that agent `A` declared: a field of `A::MODES`.
    Mode(&'static str), mode
}

impl<A> Tool<A> {
    /// The name of its field in `TOOLS`.
    #[must_use]
    pub const fn name(&self) -> &'static str {
        self.0
    }
}

impl<A> Effort<A> {
    /// `low`, `medium`, `high`, `xhigh` or `max`.
    #[must_use]
    pub const fn name(&self) -> &'static str {
        self.0.name()
    }
}

impl<A> Mode<A> {
    /// The name that it was declared with.
    #[must_use]
    pub const fn name(&self) -> &'static str {
        self.0
    }
}
