//! Where debug information says that a function's parameters and its result travel.

use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{Function, Parameter, TypeId, TypeKind};
use twinstep_twins::{Abi, Image};

use crate::ir::Register;

pub struct Prototype<'a> {
    /// `None` where a struct is passed in registers, or the compiler may have left a parameter out.
    pub parameters: Option<Vec<(Register, &'a Parameter)>>,
    pub result: Option<(Register, TypeId)>,
    pub is_variadic: bool,
}

/// Whether a value of this type travels in a float register. `None` if it takes more than a register.
pub fn is_float(info: &DebugInfo, ty: TypeId) -> Option<bool> {
    match info[ty].kind {
        TypeKind::Float if info[ty].size == 4 => Some(true),
        TypeKind::Float
        | TypeKind::Bool
        | TypeKind::Int { .. }
        | TypeKind::Enum { .. }
        | TypeKind::Pointer(_) => matches!(info[ty].size, 1 | 2 | 4 | 8).then_some(false),
        _ => None,
    }
}

/// Whether this is a struct that is passed as the address of a copy. One of a quadword is not.
pub fn is_by_reference(image: &Image, ty: TypeId) -> bool {
    let info = image.debug_info();
    let TypeKind::Struct { fields, .. } = &info[ty].kind else { return false };
    let is_quadword = info[ty].size == 16 && fields.iter().any(|it| info[it.ty].size == 16);
    image.abi == Abi::Eabi && info[ty].size > 8 && !is_quadword
}

impl<'a> Prototype<'a> {
    pub fn of(image: &Image, function: &'a Function, symbol: Option<&str>) -> Option<Self> {
        let info = image.debug_info();
        // GCC's `f.isra.0` and `f.constprop.0` are described as `f`, and have other parameters.
        // An assembler describes every function as one with no parameters.
        let is_assembly = function
            .file
            .as_deref()
            .and_then(|it| it.rsplit_once('.'))
            .is_some_and(|(_, kind)| ["s", "S", "asm"].contains(&kind));
        if is_assembly || symbol.is_some_and(|symbol| symbol.contains('.')) {
            return None;
        }
        let result = match info[function.result].kind {
            TypeKind::Void => None,
            _ => Some((
                if is_float(info, function.result)? { Register::F0 } else { Register::V0 },
                function.result,
            )),
        };
        let (mut taken, mut slots) = ([0; 2], 0..);
        let place = |parameter: &'a Parameter| {
            let is_float = !is_by_reference(image, parameter.ty) && is_float(info, parameter.ty)?;
            let index = &mut taken[usize::from(is_float && image.abi == Abi::Eabi)];
            *index += 1;
            let register = match *index - 1 {
                Register::ARGUMENTS.. => Register::stack(slots.next()?),
                index if is_float => Register::float_argument(index),
                index => Register::argument(index),
            };
            Some((register, parameter))
        };
        let parameters = function.parameters.iter().map(place).collect::<Option<_>>();
        let parameters = parameters.filter(|_| !function.may_lack_parameters);
        Some(Self { parameters, result, is_variadic: function.is_variadic })
    }

    pub fn parameter(&self, register: Register) -> Option<&'a Parameter> {
        self.parameters
            .as_ref()?
            .iter()
            .find(|(own, _)| *own == register)
            .map(|&(_, parameter)| parameter)
    }
}
