//! The values in `TOOLS`, `EFFORT`, `MODES` and `MODELS`. Each fits the sessions of one agent only.

use std::fmt;
use std::marker::PhantomData;

use super::declaration::NamedModel;
use crate::model::{Level, Model};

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

handle! {
    /// A model that agent `A` allows: a field of `A::MODELS`.
    ModelChoice([&'static str; 2]), named_model
}

#[doc(hidden)]
#[must_use]
pub const fn model_choice<A>(entry: &NamedModel) -> ModelChoice<A> {
    named_model([entry.name, entry.model.id()])
}

impl<A> ModelChoice<A> {
    /// The name of its field in `MODELS`.
    #[must_use]
    pub const fn name(&self) -> &'static str {
        self.0[0]
    }

    /// The model's id.
    #[must_use]
    pub const fn id(&self) -> &'static str {
        self.0[1]
    }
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

/// What `models()` holds for an agent that declares `model = …`.
#[doc(hidden)]
pub struct OnlyModel<A>(ModelChoice<A>);

impl<A> OnlyModel<A> {
    #[must_use]
    pub const fn new(model: &Model) -> Self {
        Self(named_model([model.id(); 2]))
    }

    #[must_use]
    pub fn get(&self, id: &str) -> Option<ModelChoice<A>> {
        self.iter().find(|model| model.id() == id)
    }

    pub fn iter(&self) -> std::iter::Once<ModelChoice<A>> {
        std::iter::once(self.0)
    }
}

impl<A> fmt::Debug for OnlyModel<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
