// XML of both Forces.

#include "openmm/serialization/XmlSerializer.h"
#include "support/Checks.h"

namespace DensityPlugin::Testing {

using OpenMM::Force;
using OpenMM::XmlSerializer;

namespace {

std::string toXml(const Force& force) {
    std::ostringstream stream;
    XmlSerializer::serialize(&force, "Force", stream);
    return stream.str();
}

std::unique_ptr<Force> fromXml(const std::string& xml) {
    std::istringstream stream(xml);
    return std::unique_ptr<Force>(XmlSerializer::deserialize<Force>(stream));
}

std::string replace(std::string text, const std::string& part, const std::string& replacement) {
    return text.replace(text.find(part), part.size(), replacement);
}

void fillShared(SelectionForce& force) {
    force.setName("a <name> & \"more\"");
    force.setForceGroup(7);
    force.setParticles(std::vector{3, 0, 2});
    force.setSources(std::vector{1, 3});
    force.setGroups(std::vector{-5, 8, 8, 2'000'000'000});
}

/** The Forces that the stored files hold. No setting has its default. */
DensityForce makeDensityForce() {
    DensityForce force(Measure::coordination(0.1 + 0.2, 8, 14, 0.05, 0.9), true);
    fillShared(force);
    force.setRadii(std::vector{0.17, 0.0, 1.0 / 3, 0.12});
    force.setAveragingInterval(25);
    force.setMovingAverageWeights(0.25, 0.5);
    force.setEnergyFunction("k*w*(rho-centre)^2");
    force.addGlobalParameter("k", 10);
    force.addGlobalParameter("centre", -1e-7 / 3);
    force.addPerParticleParameter("w", {1, 2, 1e-300, -4});
    force.addEnergyParameterDerivative("centre");
    return force;
}

DensityForce makeWeightedForce(std::optional<bool> periodic) {
    DensityForce force(Measure::switch_("SMAP R_0=0.3 A=3 B=5 D_MAX=0.9"), periodic);
    force.setWeights(std::vector{1.0 / 3, 0.0, -12.011});
    return force;
}

NeighborListForce makeNeighborListForce() {
    NeighborListForce force(0.1 + 0.35, true);
    fillShared(force);
    force.setHalf(true);
    return force;
}

void expectSameShared(const SelectionForce& a, const SelectionForce& b) {
    EXPECT_EQ(a.getName(), b.getName());
    EXPECT_EQ(a.getForceGroup(), b.getForceGroup());
    EXPECT_EQ(a.usesPeriodicBoundaryConditions(), b.usesPeriodicBoundaryConditions());
    EXPECT_EQ(a.isPeriodicityChosen(), b.isPeriodicityChosen());
    EXPECT_TRUE(a.getSelection() == b.getSelection());
}

void expectHolds(const std::string& xml, const DensityForce& expected) {
    const auto read = fromXml(xml);
    const auto& force = dynamic_cast<const DensityForce&>(*read);
    expectSameShared(force, expected);
    EXPECT_TRUE(force.getMeasure() == expected.getMeasure());
    const Averaging &a = force.getAveraging(), &b = expected.getAveraging();
    EXPECT_TRUE(a.interval == b.interval && a.alpha == b.alpha && a.beta == b.beta);
    const EnergyFunction &u = force.getEnergyDefinition(), &v = expected.getEnergyDefinition();
    EXPECT_EQ(u.expression, v.expression);
    EXPECT_TRUE(u.globalParameters == v.globalParameters);
    EXPECT_TRUE(u.perParticleParameters == v.perParticleParameters);
    EXPECT_TRUE(u.derivatives == v.derivatives);
}

void expectHolds(const std::string& xml, const NeighborListForce& expected) {
    const auto read = fromXml(xml);
    const auto& force = dynamic_cast<const NeighborListForce&>(*read);
    expectSameShared(force, expected);
    EXPECT_EQ(force.getCutoff(), expected.getCutoff());
    EXPECT_EQ(force.getCutoffs(), expected.getCutoffs());
    EXPECT_EQ(force.getTypes(), expected.getTypes());
    EXPECT_EQ(force.getHalf(), expected.getHalf());
}

} // namespace

TEST(Host, XmlKeepsEverySetting) {
    expectHolds(toXml(makeDensityForce()), makeDensityForce());
    expectHolds(toXml(makeNeighborListForce()), makeNeighborListForce());
    for (const std::optional<bool> periodic : {std::optional<bool>(), {false}, {true}}) {
        expectHolds(toXml(NeighborListForce(1, periodic)), NeighborListForce(1, periodic));
        expectHolds(toXml(makeWeightedForce(periodic)), makeWeightedForce(periodic));
    }
    for (const Definition& definition : Define::all())
        expectHolds(toXml(DensityForce(definition.measure)), DensityForce(definition.measure));
    DensityForce empty(Measure::coordination(0.3));
    empty.setSources(std::vector<int>());
    expectHolds(toXml(empty), empty);
}

TEST(Host, XmlOfEveryVersionKeepsItsMeaning) {
    expectHolds(readDataFile("DensityForce-v1.xml"), makeDensityForce());
    expectHolds(readDataFile("NeighborListForce-v1.xml"), makeNeighborListForce());
    expectHolds(readDataFile("DensityForce-v2.xml"), makeWeightedForce(false));
    expectHolds(readDataFile("DensityForce-v3.xml"), makeWeightedForce({}));
    expectHolds(readDataFile("NeighborListForce-v3.xml"), NeighborListForce(0.5));
    NeighborListForce typed(1);
    typed.setCutoffs({{0.1 + 0.2, 0}, {0.25, 0.5}}, {1, 0, 1});
    expectHolds(readDataFile("NeighborListForce-v3-types.xml"), typed);
}

TEST(Host, XmlThatIsNewerOrEditedIsRefused) {
    for (const std::string& xml : {toXml(makeDensityForce()), toXml(makeNeighborListForce())}) {
        EXPECT_ERROR(fromXml(replace(xml, " version=\"3\"", " version=\"4\"")), "version 4", "upgrade");
        EXPECT_ERROR(fromXml(replace(xml, "\"3 0 2\"", "\"3 0\"")), "damaged", "Particles");
        EXPECT_ERROR(fromXml(replace(xml, "\"3 0 2\"", "\"3 x 2\"")), "damaged", "Particles");
        EXPECT_ERROR(fromXml(replace(xml, "\"3 0 2\"", "\"3 0.5 2\"")), "damaged", "Particles");
        EXPECT_ERROR(fromXml(replace(xml, "\"3 0 2\"", "\"3 3 2\"")), "particles", "3");
        EXPECT_ERROR(fromXml(replace(xml, "periodic=\"1\"", "periodic=\"yes\"")), "damaged", "periodic");
        EXPECT_ERROR(fromXml(replace(xml, "cutoff=\"", "cutoff=\"-")), "cutoff");
        EXPECT_ERROR(fromXml(replace(xml, "<Sources", "<Other")), "Sources");
    }
    EXPECT_ERROR(fromXml(replace(toXml(makeDensityForce()), "coordination", "crowding")), "crowding");
}

TEST(Host, XmlThatIsCutShortIsRefused) {
    for (const std::string& xml : {toXml(makeDensityForce()), toXml(makeNeighborListForce())}) {
        for (size_t end = xml.find('\n', xml.find("<Force")); end < xml.find("<Groups"); end = xml.find('\n', end + 1))
            EXPECT_ERROR(fromXml(xml.substr(0, end + 1)), "cut short");
    }
}

} // namespace DensityPlugin::Testing
