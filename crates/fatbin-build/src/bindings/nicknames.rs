//! Short second names for the types of template libraries. They leave out the template arguments,
//! so they stay when those are tuned.

use super::identifier::{Granted, Scope, Wishes, camel, joined};
use super::signature::Kernel;
use super::types::{Definition, Form, Type, Types, Use, use_of};

/// How many members deep a type is still named.
const DEEPEST: usize = 4;

/// Whether a name is too long to type.
pub(super) fn is_long(granted: &Granted) -> bool {
    granted.name.chars().count() > 40
}

/// A parameter's type is called by its class, as `GemmParams`, and a type inside it by the members
/// that lead there, as `OutputOp`. They get only names that nothing else in `scope` has.
pub(super) fn assign(
    kernels: &[Kernel],
    is_long: &dyn Fn(&Use) -> bool,
    types: &Types,
    scope: &mut Scope,
) -> Vec<(Use, String)> {
    let mut wanted = Vec::<(Use, String)>::new();
    for kernel in kernels {
        let mut pending = Vec::from_iter(kernel.parameters.iter().map(|it| (&it.ty, Vec::new())));
        while let Some((ty, members)) = pending.pop() {
            let &Type::Named { id, .. } = ty else {
                continue;
            };
            let used = use_of(id, Form::Argument, types);
            if !is_long(&used) {
                continue;
            }
            let wish = match members.is_empty() {
                true => (used, without_arguments(types.definition(id))),
                false => (used, joined(members.iter().cloned())),
            };
            if !wanted.contains(&wish) {
                wanted.push(wish);
            }
            for field in types
                .layout(id)
                .fields
                .iter()
                .filter(|_| members.len() < DEEPEST)
            {
                let name = camel(field.name.trim_start_matches("r#"));
                pending.push((&field.ty, [&members[..], &[name]].concat()));
            }
        }
    }
    // One letter could hide a parameter of a generic struct.
    wanted.retain(|(_, name)| name.chars().filter(|it| it.is_alphabetic()).count() > 1);
    scope.reserve_claimed();
    let wishes = wanted.iter().map(|(_, name)| Wishes {
        names: vec![name.clone()],
        ..Wishes::default()
    });
    let granted = scope.assign(&Vec::from_iter(wishes));
    let all = wanted.into_iter().zip(granted);
    all.filter_map(|(wish, it)| (wish.1 == it.name).then_some(wish))
        .collect()
}

fn without_arguments(Definition { name, scopes, .. }: &Definition) -> String {
    let classes = scopes.iter().skip_while(|it| !it.ends_with('>'));
    let bare = |it: &String| camel(it.split('<').next().unwrap_or_default());
    joined(classes.chain([name]).map(bare))
}
