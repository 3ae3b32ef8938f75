// The classes that OpenMM's own wrapper provides. SWIG matches types between wrappers by name.
%module(package="openmm") openmm

namespace OpenMM {
%nodefaultctor;
class Context {};
class System {};
class TabulatedFunction {};
class Force {
public:
    virtual ~Force();
};
%clearnodefaultctor;
}
